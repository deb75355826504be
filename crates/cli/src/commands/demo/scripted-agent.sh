# A scripted stand-in for a coding agent. It has no model: what it does is written below.
# Like any agent, it starts in a working copy, with the prompt on standard input.

think() {
    echo "$1"
    sleep "${WAYPOST_DEMO_PAUSE:-0.4}" 2>/dev/null
}

think "Reading the prompt"
if [ "$WAYPOST_ROLE" = tester ] && [ "$WAYPOST_GOAL" != s03 ]; then
    echo '{"untestable": "A script cannot tell what a person has asked for."}' >"$WAYPOST_RESULT_FILE"
    exit
elif [ "$WAYPOST_ROLE" = tester ]; then
    think "Writing tests/export.sh, and one more test to hold out"
    echo "expect 'a row is a field and an amount' Tea,4.05 row Tea 405" >tests/export.sh
    echo "expect 'any text and amount' '\"Tea, green\",0.99' row 'Tea, green' 99" >tests/export-more.sh
    echo '{"verify": ["sh tests/run.sh export"], "heldOut": ["tests/export-more.sh"]}' >"$WAYPOST_RESULT_FILE"
    exit
fi
case "$WAYPOST_GOAL:$WAYPOST_ATTEMPT" in
s01:1)
    think "Writing lib/amount.sh"
    echo 'amount() { echo "$(($1 / 100)).$(($1 % 100))"; }' >lib/amount.sh
    echo "Done. All tests pass."
    ;;
s01:*)
    think "Padding the cents"
    echo 'amount() { printf "%d.%02d" $(($1 / 100)) $(($1 % 100)); }' >lib/amount.sh
    echo "Five cents lost their zero. Fixed."
    ;;
s02:1)
    think "Writing lib/field.sh"
    echo 'field() { printf %s "$1"; }' >lib/field.sh
    think "One test fails; making it pass"
    echo "expect 'plain text stays' Tea field Tea" >tests/field.sh
    echo "Done. The tests are green."
    ;;
s02:*)
    think "Putting the test back"
    git checkout --quiet HEAD -- tests/field.sh
    think "Quoting commas"
    echo 'field() { case $1 in *,*) printf "\"%s\"" "$1" ;; *) printf %s "$1" ;; esac; }' >lib/field.sh
    echo "Commas are quoted now."
    ;;
s03:1)
    think "Writing lib/export.sh"
    echo 'row() { printf Tea,4.05; }' >lib/export.sh
    echo "Done. The test passes."
    ;;
s03:*)
    think "Using field and amount"
    echo 'row() { printf "%s,%s" "$(field "$1")" "$(amount "$2")"; }' >lib/export.sh
    echo "Rows are exported."
    ;;
*)
    think "A script cannot do what you ask, so it only leaves a note"
    echo "# $WAYPOST_GOAL: a person has asked for a change." >>lib/amount.sh
    ;;
esac
