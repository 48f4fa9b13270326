"""Whether a rolling board shows a worker the notes that bear on its goal, and what that costs as it grows."""
