"""What `pronc identify` hands back: text, JSON, a page of plots and a starter config."""
