"""Models and acquisition functions on arrays alone. They know nothing of trials."""
