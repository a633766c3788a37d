"""The parts of message passing."""
