//! A PDF as its text, and some of its pages as pictures. Every model can take those, and their cost
//! has a bound.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, anyhow, ensure};
use hayro::hayro_interpret::InterpreterSettings;
use hayro::hayro_syntax::page::Page;
use hayro::hayro_syntax::{LoadPdfError, Pdf};
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use image::RgbaImage;

use super::pdf_text::{self, PageText};
use super::{Converted, Encoded, picture};

const MOST_PAGES: usize = 2_000;
/// A document of up to so many pages is shown whole, since its layout may matter.
const SHORT_DOCUMENT: usize = 3;
const MOST_PAGES_SHOWN: usize = 8;
/// A page with fewer letters and digits than this is a scan or a figure.
const FEWEST_LETTERS: usize = 40;
/// So is one of which pictures cover more than this share.
const LARGE_PICTURE: f64 = 0.3;
/// Small print can still be read at this many pixels.
const LONGEST_SIDE: f32 = 1_600.0;
const DAMAGED: &str = "the PDF is damaged; save or download it anew";

pub fn read(bytes: Vec<u8>, wanted: Option<RangeInclusive<usize>>) -> Result<Converted> {
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => {
            anyhow!("the PDF is encrypted; save a copy without its password")
        }
        LoadPdfError::Invalid => anyhow!(DAMAGED),
    })?;
    let pages = pdf.pages();
    let count = pages.len();
    ensure!(count > 0, DAMAGED);
    ensure!(
        count <= MOST_PAGES,
        "it has {count} pages, and at most {MOST_PAGES} can be read; split it"
    );
    let is_wanted = |number: usize| wanted.as_ref().is_none_or(|range| range.contains(&number));
    let mut sections = Vec::new();
    let mut pictures = Vec::new();
    let cache = RenderCache::new();
    for (page, number) in pages.iter().zip(1..).filter(|(_, it)| is_wanted(*it)) {
        let PageText {
            text,
            picture_share,
        } = pdf_text::of(page);
        let letters = text.chars().filter(|c| c.is_alphanumeric()).count();
        let is_garbled = text.matches(char::REPLACEMENT_CHARACTER).count() > letters / 20;
        let is_more_than_text =
            letters < FEWEST_LETTERS || is_garbled || picture_share > LARGE_PICTURE;
        let needs_picture = wanted.is_some() || is_more_than_text || count <= SHORT_DOCUMENT;
        let note = if !needs_picture {
            ""
        } else if pictures.len() < MOST_PAGES_SHOWN {
            pictures.push(render(page, number, &cache)?);
            ", also as a picture"
        } else {
            "; `read` with `pages` shows it as a picture"
        };
        sections.push(format!("[Page {number} of {count}{note}]\n{}", text.trim()));
    }
    ensure!(!sections.is_empty(), "it has only the pages 1 to {count}");
    Ok(Converted {
        text: sections.join("\n\n"),
        pictures,
        length: None,
    })
}

fn render<'a>(page: &'a Page<'a>, number: usize, cache: &RenderCache<'a>) -> Result<Encoded> {
    let (width, height) = page.render_dimensions();
    let scale = LONGEST_SIDE / width.max(height);
    let size = PixmapSettings {
        x_scale: scale,
        y_scale: scale,
        bg_color: WHITE,
    };
    let interpreter = InterpreterSettings::default();
    let drawn = hayro::render(page, cache, &interpreter, &RenderSettings::default(), &size);
    let bytes = drawn.data_as_u8_slice().to_vec();
    let pixels = RgbaImage::from_raw(drawn.width().into(), drawn.height().into(), bytes);
    Ok(Encoded {
        note: Some(format!("page {number}")),
        ..picture::encode(&pixels.context(DAMAGED)?.into())?
    })
}
