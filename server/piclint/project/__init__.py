"""What a tree says about itself: its files, its compile database and its settings."""
