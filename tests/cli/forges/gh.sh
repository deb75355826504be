# Stands in for `gh pr`, over the bare repository ~/origin.git. Each pull request is a folder in
# ~/github; a file there named `protected`, `queue` or `checks-COMMIT` changes the answers.
set -eu
echo "$*" >> ~/gh-calls
cd ~/github
fail() { printf '%s\n' "$@" >&2; exit 1; }
origin() { git -C ~/origin.git "$@"; }

[ "${GH_PROMPT_DISABLED-}" = 1 ] || fail 'unknown flag: it would prompt'
[ -n "${GH_TOKEN-}" ] || { echo 'To get started, run: gh auth login' >&2; exit 4; }
[ ! -e ~/down ] || fail 'error connecting to api.github.com'
action=$2 number= repo= head= pinned= subject= kind= fields=
shift 2
while [ $# -gt 0 ]; do
    case $1 in
        -R) repo=$2; shift ;;
        --head) head=$2; shift ;;
        --match-head-commit) pinned=$2; shift ;;
        --subject) subject=$2; shift ;;
        --json) fields=$2; shift ;;
        --base | --title | --body-file | --state | --limit) shift ;;
        --approve | --request-changes | --comment | --squash | --merge | --rebase) kind=$1 ;;
        [0-9]*) number=$1 ;;
        *) fail "unknown flag: $1" ;;
    esac
    shift
done
[ "$repo" = team/app ] || fail 'GraphQL: Could not resolve to a Repository'

url() { echo "https://github.test/team/app/pull/$1"; }
tip() { if [ -e "$1/merged" ]; then cat "$1/tip"; else origin rev-parse "$(cat "$1/branch")"; fi; }
is_blocked() { [ -e protected ] && [ ! -e "$1/approved" ]; }
on_branch() { for pr in [0-9]*; do [ ! -d "$pr" ] || [ "$(cat "$pr/branch")" != "$head" ] || echo "$pr"; done; }

# Only the fields that were asked for, as `gh` does.
row() {
    state=OPEN commit=null status=CLEAN decision= separator='{'
    [ ! -e "$1/merged" ] || state=MERGED commit="{\"oid\":\"$(cat "$1/merged")\"}"
    ! is_blocked "$1" || status=BLOCKED decision=REVIEW_REQUIRED
    for field in $(echo "$fields" | tr , ' '); do
        case $field in
            number) value=$1 ;;
            url) value="\"$(url "$1")\"" ;;
            state) value="\"$state\"" ;;
            isDraft | isCrossRepository) value=false ;;
            headRefOid) value="\"$(tip "$1")\"" ;;
            baseRefName) value='"main"' ;;
            mergeable) value='"MERGEABLE"' ;;
            mergeStateStatus) value="\"$status\"" ;;
            reviewDecision) value="\"$decision\"" ;;
            mergeCommit) value=$commit ;;
            statusCheckRollup) value=$(cat "checks-$(tip "$1")" 2>/dev/null || echo '[]') ;;
            *) fail "Unknown JSON field: $field" ;;
        esac
        printf '%s"%s":%s' "$separator" "$field" "$value"
        separator=,
    done
    echo '}'
}

# Makes its own commit, as GitHub does.
land() {
    rm -rf clone
    git clone --quiet ~/origin.git clone
    export GIT_COMMITTER_NAME=GitHub
    case $(cat "$1/method") in
        --squash) git -C clone merge --quiet --squash "$(tip "$1")" && git -C clone commit --quiet -F "../$1/message" ;;
        --merge) git -C clone merge --quiet --no-ff -F "../$1/message" "$(tip "$1")" ;;
        --rebase) git -C clone cherry-pick "main..$(tip "$1")" ;;
    esac >/dev/null 2>&1 || fail 'GraphQL: Pull Request is not mergeable'
    git -C clone push --quiet origin main
    tip "$1" > "$1/tip"
    origin rev-parse main > "$1/merged"
}

case $action in
    list)
        comma=
        printf '['
        for pr in $(on_branch); do printf '%s' "$comma"; row "$pr"; comma=,; done
        echo ']'
        ;;
    create)
        for pr in $(on_branch); do
            [ -e "$pr/merged" ] || fail "a pull request for branch \"$head\" already exists:" "$(url "$pr")"
        done
        number=1
        until mkdir $number 2>/dev/null; do number=$((number + 1)); done
        echo "$head" > $number/branch
        cat > $number/body
        hold create
        url $number
        ;;
    edit) cat > "$number/body" ;;
    view)
        row "$number"
        # The queue moves on only after it has been seen standing.
        if [ -e "$number/queued" ]; then rm "$number/queued"; land "$number"; fi
        ;;
    review)
        [ "$kind" = --comment ] || fail 'GraphQL: Can not approve your own pull request'
        cat >> "$number/reviews"
        ;;
    merge)
        [ ! -e "$number/merged" ] || exit 0
        ! is_blocked "$number" || fail "Pull request #$number is not mergeable: the base branch policy prohibits the merge."
        [ "$pinned" = "$(tip "$number")" ] || fail 'GraphQL: Head branch was modified.'
        echo "$kind" > "$number/method"
        { printf '%s\n\n' "$subject"; cat; } > "$number/message"
        if [ -e queue ]; then touch "$number/queued"; else land "$number"; fi
        hold merge
        ;;
    *) fail "unknown command $action" ;;
esac
