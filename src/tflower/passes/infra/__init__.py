"""What a pass is, and how passes are named, nested and run."""
