"""One server in several processes. Each session belongs to one worker, chosen by its name."""
