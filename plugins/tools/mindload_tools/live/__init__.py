"""A decoder on a live signal: from an LSL stream, a headset or a replay, to a gauge, JSON lines and an LSL stream."""
