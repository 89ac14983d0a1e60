//! An SVG drawing as a picture, which a chat can show.

use anyhow::{Context, Result, anyhow, bail};
use resvg::tiny_skia::{Color, Pixmap, Transform};
use resvg::usvg::{FontdbResolver, Group, Node, Options, Resolvers, Tree, fontdb};

use super::Encoded;
use super::picture::LONGEST_SIDE;

/// A phone's screen has so many pixels to each of a drawing's.
const SHARPNESS: f32 = 2.0;

pub fn render(svg: &[u8]) -> Result<Encoded> {
    let mut resolvers = Resolvers {
        font: &FontdbResolver::new(system_fonts),
        ..Resolvers::default()
    };
    // A drawing must not show a file that its author can't read.
    resolvers.image_href.resolve_string = Box::new(|_, _, _| None);
    let tree = Tree::from_data(svg, &Options::default(), &resolvers)
        .map_err(|cause| anyhow!("{cause}"))?;
    if let Some(letter) = letter_without_a_font(tree.root()) {
        bail!(
            "no font on this machine has “{letter}”. For Chinese, the owner can install \
             fonts-noto-cjk"
        );
    }
    let size = tree.size();
    let scale = SHARPNESS.min(LONGEST_SIDE as f32 / size.width().max(size.height()));
    let pixels = |length: f32| (length * scale).ceil() as u32;
    let mut canvas =
        Pixmap::new(pixels(size.width()), pixels(size.height())).context("it has no size")?;
    canvas.fill(Color::WHITE);
    resvg::render(
        &tree,
        Transform::from_scale(scale, scale),
        &mut canvas.as_mut(),
    );
    Ok(Encoded::new(&canvas.encode_png()?, "png"))
}

/// Text in a font that is missing is drawn in the serif one, and not at all if that is missing too.
fn system_fonts() -> fontdb::Database {
    let mut fonts = fontdb::Database::new();
    fonts.load_system_fonts();
    let families = fonts.faces().filter_map(|face| face.families.first());
    let usual = families.min_by_key(|(name, _)| (!name.contains("Sans"), name.len()));
    if let Some((name, _)) = usual.cloned() {
        fonts.set_serif_family(name);
    }
    fonts
}

/// It would be drawn as an empty box.
fn letter_without_a_font(group: &Group) -> Option<&str> {
    group.children().iter().find_map(|node| match node {
        Node::Group(inner) => letter_without_a_font(inner),
        Node::Text(text) => {
            let mut glyphs = text
                .layouted()
                .iter()
                .flat_map(|span| &span.positioned_glyphs);
            let missing =
                glyphs.find(|glyph| glyph.id.0 == 0 && glyph.text.contains(char::is_alphanumeric));
            missing.map(|glyph| glyph.text.as_str())
        }
        Node::Path(_) | Node::Image(_) => None,
    })
}
