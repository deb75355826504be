# total CENTS...: their sum
total() {
    sum=0
    for cents; do sum=$((sum + cents)); done
    echo "$sum"
}
