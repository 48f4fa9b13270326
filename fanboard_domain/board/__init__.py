"""The board: notes, the rules that admit them, and how a model reads them."""
