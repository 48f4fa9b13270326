"""A real git repository, as a user would have one."""

import subprocess

IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]


class Repository:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def create(cls, folder, files):
        folder.mkdir(parents=True, exist_ok=True)
        repository = cls(folder)
        repository.git("init", "--initial-branch", "main")
        repository.commit(files)
        return repository

    def git(self, *arguments):
        done = subprocess.run(["git", *IDENTITY, *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", ".")
        self.git("commit", "--message", "By hand")

    def clone(self, folder, *options):
        self.git("clone", *options, ".", str(folder))
        return Repository(folder)

    def landed(self, branch="agents"):
        """Oldest first."""
        return self.git("rev-list", "--reverse", f"main..{branch}").split()

    def read(self, name, commit="agents"):
        return self.git("show", f"{commit}:{name}")

    def files(self, commit="agents"):
        return self.git("ls-tree", "-r", "--name-only", commit).splitlines()

    def leftovers(self):
        """Worktrees and refs of Fanboard's."""
        return (
            self.git("worktree", "list").splitlines()[1:]
            + self.git("for-each-ref", "refs/fanboard").splitlines()
        )
