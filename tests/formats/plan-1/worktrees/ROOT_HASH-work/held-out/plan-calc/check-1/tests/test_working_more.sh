grep -q working working.txt
