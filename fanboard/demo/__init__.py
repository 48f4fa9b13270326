"""`fanboard demo`: three scripted workers mend a small project. Every check and every verdict is real."""
