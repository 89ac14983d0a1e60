//! The list of built-in tools. The settings need it to check a rule and may not depend on `tools`,
//! so it is kept here, and `tools` builds its registry from it.

/// Calls another macro with the name of each built-in tool, which is also that of its module.
///
/// Models are offered the tools in this order. Those up to `propose` are alike for every agent, and
/// come first so that the whole team shares them in a provider's cache. Add a new one at the end.
macro_rules! with_tool_names {
    ($receiver:ident) => {
        $receiver! {
            handoff,
            persona,
            notify,
            attach,
            ask_owner,
            ask_access,
            later,
            read,
            ls,
            write,
            edit,
            remember,
            mistake,
            roundtable,
            propose,
            exec,
            web_search,
            web_fetch,
            memory_search,
            service,
            skill,
            broadcast,
            report,
            steer,
        }
    };
}
pub(crate) use with_tool_names;

macro_rules! as_strings {
    ($($name:ident,)*) => { &[$(stringify!($name)),*] };
}

/// The names that a rule may use.
pub const TOOLS: &[&str] = with_tool_names!(as_strings);
