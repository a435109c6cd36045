"""What the scripts one folder up share: inputs, timing, and the peers."""
