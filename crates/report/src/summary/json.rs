//! The `summary` of the JSON report.

use serde::Serialize;
use size_check_base::{Delta, Size};

use crate::json::{left_and_over, status};
use crate::summary;

#[derive(Serialize)]
pub struct Summary<'a> {
    images: Vec<Line<'a>>,
    findings: Vec<Finding<'a>>,
    causes: Vec<Cause<'a>>,
}

#[derive(Serialize)]
struct Line<'a> {
    name: &'a str,
    status: &'static str,
    flash: Option<Size>,
    flash_delta: Option<Delta>,
    ram: Option<Size>,
    ram_delta: Option<Delta>,
    tightest: Option<&'a str>,
    left: Option<Size>,
    over: Option<Size>,
}

#[derive(Serialize)]
struct Finding<'a> {
    code: &'a str,
    level: String,
    message: &'a str,
    images: Vec<&'a str>,
}

#[derive(Serialize)]
struct Cause<'a> {
    name: &'a str,
    description: String,
    images: Vec<&'a str>,
}

impl<'a> Summary<'a> {
    pub(crate) fn of(summary: &summary::Summary<'a>) -> Self {
        let images = summary.lines().map(|line| {
            let (left, over) = left_and_over(line.tightest.as_ref().map(|it| it.headroom));
            Line {
                name: line.name,
                status: status(line.status),
                flash: line.flash.map(|it| it.used),
                flash_delta: line.flash.and_then(|it| it.delta),
                ram: line.ram.map(|it| it.used),
                ram_delta: line.ram.and_then(|it| it.delta),
                tightest: line.tightest.map(|it| it.name),
                left,
                over,
            }
        });
        let findings = summary::diagnostics(&summary.images).into_iter().filter_map(|shared| {
            let (own, images) = (shared.diagnostic, shared.images);
            Some(Finding {
                code: own.code?,
                level: own.level.to_string(),
                message: own.message,
                images,
            })
        });
        let causes = summary.causes.iter().map(|shared| Cause {
            name: &shared.cause.name,
            description: shared.cause.sentence(),
            images: shared.images.clone(),
        });
        Self { images: images.collect(), findings: findings.collect(), causes: causes.collect() }
    }
}
