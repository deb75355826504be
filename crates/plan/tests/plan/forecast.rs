//! The forecast, and its calibration.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Gamma, Triangular};
use waypost_plan::{Forecast, Plan};

use crate::{TODAY, day, facts, plan, schedule, status};

fn forecast(plan: &Plan, runs: u32) -> Forecast {
    schedule(plan).forecast(&facts(), runs, 0).unwrap()
}

fn days(forecast: &Forecast) -> [i64; 3] {
    [forecast.p50, forecast.p80, forecast.p95].map(|it| it.unwrap().days_since(day(TODAY)))
}

#[test]
fn a_range_is_the_tenth_to_the_ninetieth_percentile() {
    for (target, chance) in [("2026-10-17", 0.1), ("2026-11-16", 0.9)] {
        let step = format!("a lead: 15d; range: 10d..40d; target: {target}");
        let found = forecast(&plan(&[step]), 10_000).chance.unwrap();
        assert!((found - chance).abs() < 0.015, "{found}");
    }
}

#[test]
fn criticality_is_shared_between_equal_branches() {
    let branch = |id| format!("{id} lead: 200d");
    let plan = plan(&[
        branch("a"),
        branch("b"),
        "c lead: 1d".into(),
        "m after: a, b, c".into(),
    ]);
    let steps = forecast(&plan, 4000).steps;
    let shares: Vec<_> = steps
        .iter()
        .map(|it| (it.criticality * 10.0).round())
        .collect();
    assert_eq!(shares, [5.0, 5.0, 0.0, 10.0]);
}

#[test]
fn five_measured_steps_replace_the_default_for_their_kind_of_actor() {
    let with_history = |samples| {
        let past =
            |at| format!("p{at} actor: agent; status: done; effort: 3h (measured); estimated: 1h");
        let mut steps: Vec<_> = (0..samples).map(past).collect();
        steps.push("a actor: agent; effort: 10d".into());
        forecast(&plan(&steps), 2000)
    };
    let (default, learnt) = (with_history(4), with_history(5));
    assert!(
        !default.basis.agents.learnt && learnt.basis.agents.learnt && !learnt.basis.people.learnt
    );
    assert!((10..=11).contains(&days(&default)[0]) && (29..=30).contains(&days(&learnt)[0]));
}

#[test]
fn overruns_do_not_average_out_along_a_chain() {
    let link = |at: i32| format!("s{at} actor: agent; effort: 10d; after: s{}", at - 1);
    let [p50, _, p95] = days(&forecast(
        &plan(&(0..100).map(link).collect::<Vec<_>>()),
        500,
    ));
    // Independent steps would give about 1.13.
    assert!(p95 as f64 / p50 as f64 > 1.6);
}

#[test]
fn an_empty_plan_has_no_dates_and_no_runs_is_refused() {
    let empty = Plan::parse("");
    assert_eq!(
        (forecast(&empty, 5).p50, forecast(&empty, 5).chance),
        (None, None)
    );
    assert!(schedule(&empty).forecast(&facts(), 0, 0).is_err());
}

/// A project of 24 steps in three streams, as planned and as it turned out. Nothing in it is
/// log-normal: the team's pace is triangular, and each step's own luck is gamma.
fn simulated_project(history: usize, random: &mut ChaCha8Rng) -> [Plan; 2] {
    let pace = random.sample(Triangular::new(0.6, 2.4, 1.0).unwrap());
    let luck = Gamma::new(5.0, 0.2).unwrap();
    let (mut planned, mut real) = (Vec::new(), Vec::new());
    for at in 0..history + 24 {
        let estimate = random.random_range(60..=240);
        let took = (f64::from(estimate) * pace * random.sample(luck)).ceil();
        let step = format!("s{at} actor: alex; after: s{}", at as i64 - 3);
        if at < history {
            let past =
                format!("{step}; status: done; estimated: {estimate}m; effort: {took}m (measured)");
            planned.push(past);
        } else {
            // Ten times the hours, so that the rounding to Mondays hides little.
            planned.push(format!("{step}; effort: {}m", estimate * 10));
            real.push(format!("{step}; effort: {}m", took * 10.0));
        }
    }
    [plan(&planned), plan(&real)]
}

/// Of 400 such projects, the percentage that end by the p80 forecast for them.
fn percent_by_p80(history: usize) -> f64 {
    let mut random = ChaCha8Rng::seed_from_u64(history as u64);
    let ends_in_time = |_: &usize| {
        let [planned, real] = simulated_project(history, &mut random);
        let forecast = schedule(&planned).forecast(&facts(), 100, random.random());
        status(&real).earliest <= forecast.unwrap().p80
    };
    (0..400).filter(ends_in_time).count() as f64 / 4.0
}

#[test]
#[expect(clippy::print_stdout, reason = "the manual quotes these figures")]
fn calibration_four_projects_in_five_end_by_their_p80() {
    for history in [0, 6, 20] {
        let percent = percent_by_p80(history);
        println!("{percent}% with {history} measured steps");
        assert!((75.0..=85.0).contains(&percent), "{percent}");
    }
}
