//! What is at each address. The guard has seen the token before a request gets here.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use waypost_drive::steering::Stamp;
use waypost_foreman::Result;
use waypost_report::look::STYLE;

use crate::action::Action;
use crate::site::Site;
use crate::views;

type SiteState = State<Arc<Site>>;

/// What the person is looking at: all projects, one, or a step of one.
#[derive(Deserialize)]
struct Place {
    project: Option<String>,
    step: Option<String>,
}

#[derive(Deserialize)]
struct StepPlace {
    project: String,
    step: String,
}

pub(crate) fn router(site: Site) -> Router {
    let asset = |kind: &'static str, text: &'static str| {
        get(move || async move { ([(CONTENT_TYPE, kind)], text) })
    };
    let (css, script) = ("text/css; charset=utf-8", "text/javascript; charset=utf-8");
    let with_slash =
        |Path(token): Path<String>| async move { Redirect::temporary(&format!("/{token}/")) };
    Router::new()
        .route("/{token}", get(with_slash))
        .route("/{token}/", get(shell))
        .route("/{token}/report.css", asset(css, STYLE))
        .route(
            "/{token}/page.css",
            asset(css, include_str!("../assets/page.css")),
        )
        .route(
            "/{token}/icon.svg",
            asset("image/svg+xml", include_str!("../assets/icon.svg")),
        )
        .route(
            "/{token}/page.js",
            asset(script, include_str!("../assets/page.js")),
        )
        .route(
            "/{token}/morph.js",
            asset(script, include_str!("../assets/morph.js")),
        )
        .route(
            "/{token}/live.js",
            asset(script, include_str!("../assets/live.js")),
        )
        .route(
            "/{token}/board.js",
            asset(script, include_str!("../assets/board.js")),
        )
        .route(
            "/{token}/review.js",
            asset(script, include_str!("../assets/review.js")),
        )
        .route(
            "/{token}/actions.js",
            asset(script, include_str!("../assets/actions.js")),
        )
        .route(
            "/{token}/dom.js",
            asset(script, include_str!("../assets/dom.js")),
        )
        .route("/{token}/view", get(view))
        .route("/{token}/output", get(output))
        .route("/{token}/change", get(change))
        .route("/{token}/act", post(act))
        .with_state(Arc::new(site))
}

async fn shell(State(site): SiteState) -> Html<String> {
    Html(views::shell(&site.person))
}

async fn view(State(site): SiteState, Query(place): Query<Place>, headers: HeaderMap) -> Response {
    part(move || {
        let projects = match &place.project {
            Some(key) => vec![site.project(key)?],
            None => site.projects(),
        };
        let stamp = (projects.iter()).fold(Stamp::default(), |stamp, it| it.add_to(stamp));
        if_changed(&headers, &stamp, || match (&projects[..], &place.step) {
            ([project], Some(step)) => views::step(project, step),
            ([project], None) => views::plan(project, site.projects().len() > 1),
            (all, _) => Ok(views::home(all)),
        })
    })
    .await
}

async fn output(
    State(site): SiteState,
    Query(place): Query<StepPlace>,
    headers: HeaderMap,
) -> Response {
    part(move || {
        let logs = site
            .project(&place.project)?
            .files()?
            .state()
            .logs(&place.step);
        let stamp = Stamp::default().with_files(&logs);
        if_changed(&headers, &stamp, || Ok(views::output(&logs)))
    })
    .await
}

async fn change(
    State(site): SiteState,
    Query(place): Query<StepPlace>,
    headers: HeaderMap,
) -> Response {
    part(move || {
        let project = site.project(&place.project)?;
        if_changed(&headers, &project.stamp_of_change(&place.step), || {
            Ok(views::change(&project.change(&place.step)?))
        })
    })
    .await
}

async fn act(State(site): SiteState, Json(action): Json<Action>) -> Response {
    on_a_worker(move || match action.perform(&site) {
        Ok(message) => message.into_response(),
        Err(error) => (StatusCode::CONFLICT, views::in_words(&error)).into_response(),
    })
    .await
}

/// Draws a part of the page, unless the script already has it as of `stamp`. That is taken before
/// the drawing, so a change during the drawing is fetched next time.
fn if_changed(
    headers: &HeaderMap,
    stamp: &Stamp,
    draw: impl FnOnce() -> Result<String>,
) -> Result<Response> {
    let tag = format!("\"{}\"", stamp.hash());
    if headers
        .get(IF_NONE_MATCH)
        .is_some_and(|known| *known == tag)
    {
        return Ok(StatusCode::NOT_MODIFIED.into_response());
    }
    Ok(([(ETAG, tag)], Html(draw()?)).into_response())
}

/// A part that cannot be drawn says why in its place, and is asked for again.
async fn part(draw: impl FnOnce() -> Result<Response> + Send + 'static) -> Response {
    let trouble = |error| Html(views::trouble(&error)).into_response();
    on_a_worker(move || draw().unwrap_or_else(trouble)).await
}

async fn on_a_worker(work: impl FnOnce() -> Response + Send + 'static) -> Response {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
