"""What a log can and cannot show, judged from the data alone."""
