//! All that is ever sent to GitHub.

pub(super) const REPOSITORY: &str = "
query Repository($owner: String!, $name: String!, $base: String!) {
  repository(owner: $owner, name: $name) {
    id squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed
    mergeQueue(branch: $base) { id }
    pullRequests(first: 1) { totalCount }
  }
}";

pub(super) const LIST: &str = "
query List($owner: String!, $name: String!, $branch: String!, $base: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(headRefName: $branch, baseRefName: $base, first: 100, after: $after) {
      nodes { number url body state headRefOid isCrossRepository mergeCommit { oid } }
      pageInfo { hasNextPage endCursor }
    }
  }
}";

pub(super) const VIEW: &str = "
query View($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      id state headRefOid mergeCommit { oid }
      isDraft mergeable mergeStateStatus reviewDecision isMergeQueueEnabled isInMergeQueue
      timelineItems(last: 100, itemTypes: [
        ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT,
        PULL_REQUEST_COMMIT, HEAD_REF_FORCE_PUSHED_EVENT
      ]) {
        nodes { __typename ... on RemovedFromMergeQueueEvent { id reason beforeCommit { oid } } }
      }
    }
  }
}";

pub(super) const CHECKS: &str = "
query Checks($owner: String!, $name: String!, $commit: GitObjectID!, $after: String) {
  repository(owner: $owner, name: $name) {
    object(oid: $commit) { ... on Commit { statusCheckRollup {
      contexts(first: 100, after: $after) {
        nodes {
          ... on StatusContext { context state }
          ... on CheckRun {
            name status conclusion startedAt completedAt
            checkSuite { id workflowRun { event workflow { id } } }
          }
        }
        pageInfo { hasNextPage endCursor }
      }
    } } }
  }
}";

pub(super) const MILESTONES: &str = "
query Milestones($owner: String!, $name: String!, $title: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    milestones(query: $title, first: 100, after: $after) {
      nodes { number title }
      pageInfo { hasNextPage endCursor }
    }
  }
}";

pub(super) const ISSUES: &str = "
query Issues($owner: String!, $name: String!, $filter: IssueFilters!, $after: String) {
  repository(owner: $owner, name: $name) {
    issues(filterBy: $filter, first: 50, after: $after) {
      nodes {
        number url title body milestone { title } labels(first: 100) { nodes { name } }
        comments(first: 100) { totalCount nodes { body author { login } } }
        blockedBy(first: 50) { nodes { number url state } }
        parent { number url }
      }
      pageInfo { hasNextPage endCursor }
    }
  }
}";

pub(super) const CREATE: &str = "
mutation Create($input: CreatePullRequestInput!) {
  createPullRequest(input: $input) { pullRequest { number url } }
}";

pub(super) const UPDATE: &str = "
mutation Update($input: UpdatePullRequestInput!) {
  updatePullRequest(input: $input) { clientMutationId }
}";

pub(super) const REVIEW: &str = "
mutation Review($input: AddPullRequestReviewInput!) {
  addPullRequestReview(input: $input) { clientMutationId }
}";

pub(super) const MERGE: &str = "
mutation Merge($input: MergePullRequestInput!) {
  mergePullRequest(input: $input) { clientMutationId }
}";

/// Not auto-merge, which would stay on, and merge whatever is pushed later.
pub(super) const ENQUEUE: &str = "
mutation Enqueue($input: EnqueuePullRequestInput!) {
  enqueuePullRequest(input: $input) { clientMutationId }
}";

pub(super) const DEQUEUE: &str = "
mutation Dequeue($input: DequeuePullRequestInput!) {
  dequeuePullRequest(input: $input) { clientMutationId }
}";
