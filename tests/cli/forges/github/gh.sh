# Stands in for `gh api graphql`. It leaves the request in ~/github, and prints the answer.
set -eu
[ "$*" = 'api graphql --include --input - --hostname github.localhost' ]
[ "$GH_PROMPT_DISABLED" = 1 ]
[ -n "${GH_TOKEN-}" ] || { echo 'To get started, run: gh auth login' >&2; exit 4; }
call=$(mktemp -d ~/github/XXXXXX)
cat > "$call/draft"
mv "$call/draft" "$call/request"
while [ -d "$call" ] && [ ! -e "$call/answer" ]; do sleep 0.01; done
cat "$call/answer"
rm -r "$call"
