"""The comparisons that find something amiss. They read what happened, and touch no connection."""
