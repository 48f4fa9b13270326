"""Sessions: making and ending them, their events and their tools."""
