"""What a study's trials say about its space and its winner. Reads a history; changes nothing."""
