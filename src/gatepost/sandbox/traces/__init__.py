"""What a confined run changes in the project for its own sake, and how that is taken back."""
