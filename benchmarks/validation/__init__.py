"""The figures of docs/validation.md, measured on real recordings. Run it with `python -m benchmarks.validation`."""
