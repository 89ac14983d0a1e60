//! The text of a PDF's page. A page only places glyphs, so spaces and line ends follow from their
//! gaps. They are taken in the order in which they are drawn, which keeps columns apart.

use std::collections::HashSet;

use hayro::hayro_interpret::font::{Glyph, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::BfString;
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, SoftMask, interpret_page,
};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, Point, Rect};
use unicode_normalization::UnicodeNormalization;

/// A glyph has coordinates of its own, in which the font's size is this.
const EM: f64 = 1_000.0;
/// A narrower gap is kerning.
const NARROWEST_SPACE: f64 = 0.14 * EM;
/// A smaller step up or down is an index or an exponent.
const LOWEST_LINE: f64 = 0.6 * EM;

#[derive(Default)]
struct Reader {
    text: String,
    /// Where the last glyph was placed, and its width.
    last: Option<(Affine, f64)>,
    /// The code and the place of each glyph so far.
    drawn: HashSet<(u32, i64, i64)>,
}

pub fn of(page: &Page<'_>) -> String {
    let cache = InterpreterCache::new();
    let (width, height) = page.render_dimensions();
    let area = Rect::new(0.0, 0.0, width.into(), height.into());
    let settings = InterpreterSettings::default();
    let mut context = Context::new(Affine::IDENTITY, area, &cache, page.xref(), settings);
    let mut reader = Reader::default();
    interpret_page(page, &mut context, &mut reader);
    reader.text
}

impl Reader {
    fn add(&mut self, glyph: &Glyph<'_>, place: Affine) {
        // Bold type is often made by drawing the same glyph twice.
        let origin = place * Point::ZERO;
        if !self.drawn.insert((
            glyph.char_code(),
            origin.x.round() as i64,
            origin.y.round() as i64,
        )) {
            return;
        }
        if let Some((last, width)) = self.last {
            let step = last.inverse() * origin;
            if step.y.abs() > LOWEST_LINE {
                self.text.push('\n');
            } else if step.x - width > NARROWEST_SPACE && !self.text.ends_with(' ') {
                self.text.push(' ');
            }
        }
        match glyph.as_unicode() {
            Some(BfString::Char(c)) if is_typographers_form(c) => self.text.extend(c.nfkc()),
            Some(BfString::Char(c)) => self.text.push(c),
            Some(BfString::String(letters)) => self.text += &letters,
            None => self.text.push(char::REPLACEMENT_CHARACTER),
        }
        let width = match glyph {
            Glyph::Outline(glyph) => glyph.advance_width(),
            Glyph::Type3(glyph) => glyph.advance_width(),
        };
        self.last = Some((place, width.map_or(EM, f64::from)));
    }
}

/// A ligature, or a radical that a font has put for the Chinese character of the same shape. No
/// search would find a word that holds one.
fn is_typographers_form(c: char) -> bool {
    matches!(c, '\u{fb00}'..='\u{fb06}' | '\u{2f00}'..='\u{2fd5}')
}

impl<'a> Device<'a> for Reader {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        for glyph in run.glyphs() {
            self.add(glyph, props.transform * glyph.transform());
        }
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {}

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {}

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }

    fn pop_transparency_group(&mut self) {}
}
