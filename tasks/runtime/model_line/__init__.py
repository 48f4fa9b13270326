"""The line in which notes wait for a call to their model: who goes next, with whom, and how soon."""
