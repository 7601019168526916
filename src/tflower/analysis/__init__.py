"""What holds for a program before it runs."""
