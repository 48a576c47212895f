"""What git commands do, where a spec alone cannot say."""
