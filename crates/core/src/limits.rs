//! Every limit on input. Past one, waypost refuses quickly and says which it was.

/// The size of a record, plan, roadmap or settings file, in bytes.
pub const FILE_BYTES: u64 = 16 * 1024 * 1024;

/// The keys in one header, those of nested maps included.
pub const HEADER_KEYS: usize = 1_000;

/// How deep the maps in a header may nest.
pub const HEADER_DEPTH: usize = 32;

/// The steps in one plan.
pub const PLAN_STEPS: usize = 250_000;

/// The lines and the commas in one plan, together.
pub const PLAN_PIECES: usize = 2_000_000;

/// The length of a step's id, in bytes.
pub const STEP_ID_BYTES: usize = 200;

/// The scenarios that are compared at once.
pub const PLAN_SCENARIOS: usize = 200;

/// The runs of one forecast.
pub const FORECAST_RUNS: u32 = 1_000_000;

/// The links that an import infers from order or from nesting.
pub const IMPORT_LINKS: usize = 1_000_000;

/// The length of a goal's id, which becomes part of file and branch names.
pub const GOAL_ID_BYTES: usize = 100;
/// How much of a check's output its log keeps, in bytes: half from the start, half from the end.
pub const LOG_BYTES: usize = 4 * 1024 * 1024;

/// The tests of one check that are kept by name. Past that they are only counted.
pub const NAMED_TESTS: usize = 200_000;

/// How deep a file of source code may nest. One that nests deeper is not parsed.
pub const SYNTAX_DEPTH: usize = 400;

/// The length of one line of an event log, in bytes.
pub const EVENT_BYTES: usize = 1024 * 1024;

/// How much of the start of one agent turn's output its log keeps, in bytes. Past that, only the
/// last [`AGENT_TEXT_BYTES`] follow.
pub const AGENT_LOG_BYTES: usize = 32 * 1024 * 1024;

/// The length of one event that a coding agent prints, in bytes. A longer one is only logged.
pub const AGENT_EVENT_BYTES: usize = 1024 * 1024;

/// The size of an agent's result file, and of the end of its reply that is read, in bytes.
pub const AGENT_TEXT_BYTES: usize = 256 * 1024;

/// The size of one answer from a forge's HTTP API, in bytes.
pub const FORGE_REPLY_BYTES: u64 = 16 * 1024 * 1024;
/// How many levels of subprojects there may be below a top project.
pub const PROJECT_DEPTH: usize = 8;
/// The number of phases in a run.
pub const RUN_PHASES: usize = 1000;

/// The size of a file that is parsed whole, in bytes: Markdown that is exported or has its links
/// rewritten, and source code that the verifier reads.
pub const PARSED_BYTES: usize = 2 * 1024 * 1024;

/// The refusals after which an export stops checking one record.
pub const EXPORT_REFUSALS: usize = 1_000;

/// The size of one reply of an MCP tool, in bytes. A longer one is paged or shortened.
pub const TOOL_REPLY_BYTES: usize = 24 * 1024;

/// The size of one message between a drive and a worker, in bytes.
pub const WORKER_MESSAGE_BYTES: u64 = 64 * 1024 * 1024;

/// The size of the new git objects that come back from one job of a worker, packed, in bytes.
pub const WORKER_PACK_BYTES: u64 = 1024 * 1024 * 1024;
