"""What each operator means, how far a result may stray, and the comparison."""
