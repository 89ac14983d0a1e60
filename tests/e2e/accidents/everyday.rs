//! Files as people save them, and replies as small models write them.

mod arguments;
mod edits;
mod keys;
mod links;
mod silent_words;

use crate::support::*;

/// Without one budget for the file, this takes longer than any test waits.
#[test]
fn anchors_that_grow_without_end_cost_a_skill_only_those_fields() {
    let mut nest = String::from("  a0: &a0 [x,x,x,x,x,x,x,x,x]\n");
    for level in 1..7 {
        let inner = vec![format!("*a{}", level - 1); 9].join(",");
        nest += &format!("  a{level}: &a{level} [{inner}]\n");
    }
    let fields: String = (0..170).map(|key| format!("k{key}:\n{nest}")).collect();
    let home = Home::new(|_| say("done"));
    home.write(
        "shared/skills/nested/SKILL.md",
        format!("---\ndescription: Use when: asked\n{fields}---\nx\n"),
    );
    home.write(
        "shared/skills/modest/SKILL.md",
        "---\ntitle: &title Said twice\ndescription: *title\n---\nx\n",
    );
    let mut status = home.start(&["status"]);
    until("status has ended", || {
        status.0.try_wait().unwrap().is_some()
    });
    assert_has(
        home.run(&["skills"], 0).out,
        &["Use when: asked", "Said twice"],
    );
}
