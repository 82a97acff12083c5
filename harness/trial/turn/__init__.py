"""One turn of an agent: its clone, its process and its retries."""
