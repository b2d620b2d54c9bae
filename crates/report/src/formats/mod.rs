//! One module for each format. Its `render` takes a report of any view.

mod codequality;
mod github;
mod html;
mod json;
mod junit;
mod markdown;
mod table;

use size_check_analysis::Depth;

use crate::layout::Page;
use crate::report::Report;

macro_rules! formats {
    ($($variant:ident $module:ident $extension:expr, $owners:expr;)*) => {
        /// The first is the default.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum Format { #[default] $($variant),* }

        impl Format {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// For `--format`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($module)),* }
            }

            /// For `--report`.
            pub fn extension(self) -> Option<&'static str> {
                match self { $(Self::$variant => $extension),* }
            }

            /// How much it shows of the owners of the gate's bytes. With files, it draws the regions too.
            pub fn owners(self) -> Option<Depth> {
                match self { $(Self::$variant => $owners),* }
            }

            /// The table has ANSI colours, which the caller strips where they do not belong.
            pub fn render(self, report: &Report, page: &Page) -> String {
                match self { $(Self::$variant => $module::render(report, page)),* }
            }
        }
    };
}

formats! {
    Table table None, None;
    Markdown markdown Some("md"), Some(Depth::Symbols);
    Json json Some("json"), None;
    Github github None, Some(Depth::Symbols);
    Junit junit Some("xml"), None;
    CodeQuality codequality Some("codequality.json"), None;
    Html html Some("html"), Some(Depth::Files);
}
