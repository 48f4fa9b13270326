// Light or dark. The page follows the system until the operator chooses otherwise.

const ITEM = "fanboard.theme";

const systems = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(ITEM) ?? "";
}

export function switchTheme() {
  const other = (localStorage.getItem(ITEM) ?? systems()) === "dark" ? "light" : "dark";
  if (other === systems()) localStorage.removeItem(ITEM);
  else localStorage.setItem(ITEM, other);
  applyTheme();
}
