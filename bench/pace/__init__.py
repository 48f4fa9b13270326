"""What the service costs at the pace that users bring, beside the last release."""
