grep -q landed landed.txt
