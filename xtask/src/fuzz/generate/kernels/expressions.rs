//! The rules for a kernel's expressions. Until a surprise they keep their types, and rarely raise.

use crate::fuzz::generate::grammar::Rule;

pub const RULES: &[Rule] = &[
    ("plain_float", &["`0.5 1.0 -1.5 2.25 0.1 3.0 0.0 -0.0`"], &[]),
    // An index that is safe to store at.
    ("spot", &["(`k` & 7)", "(`k` % 8)", "spots[k0]", "spots[`k`]", "`0 1 7 -1`"], &[]),
    // An index that may drift off either end.
    ("drift", &["`spot`", "`k`", "(k0 - n + `8 9 10`)", "(n - k0 - `2 3 10`)", "(`k` `>> /` `2 3`)", "(-`k`)"], &[]),
    // Does not depend on an accumulator, and so may be a factor.
    ("term", &["`k`", "`k`", "ints[k0]", "ints[k0]", "ints[`k`]", "`1 2 3 7 -5 n STEP`"], &[]),
    ("flo_term", &["reals[k0]", "reals[k0]", "reals[`k`]", "`k`.to_f", "`0.5 -1.5 0.1 SCALE`", "(`k` * 0.25)"], &[]),
    (
        "place",
        &["`v vv`[`spot`]", "`v vv`[`0 1`]", "`o oo`.`x y`", "`s ss`.`x y`", "`s ss`[`0 1 :x`]", "`@sum $sum`"],
        &[],
    ),
    (
        "int",
        &["`u`", "`u`", "`term`", "`term`", "`place`"],
        &[
            "(`int` `+ -` `int`)",
            "(`int` `+ -` `term`)",
            "(`int` * `term`)",
            "(`int` `/ %` `2 3 8 -4 1009 ints[k0]`)",
            "(`int` `& | ^` `int`)",
            "(`int` `<< >>` `1 3 spots[k0]`)",
            "`int`.`abs -@ succ pred ~`",
            "(`cond` ? `int` : `int`)",
            "[`int`, `int`].`min max`",
            "id(`int`)",
        ],
    ),
    (
        "flo",
        &["`w`", "`w`", "`flo_term`"],
        &[
            "(`flo` `+ -` `flo`)",
            "(`flo` `* /` `flo_term`)",
            "(`flo` `+ - *` `term`)",
            "(`term` `+ - * /` `flo`)",
            "`flo`.`abs -@ to_f`",
            "Math.`sqrt sqrt sin cos`(`flo`.abs)",
            "(`cond` ? `flo` : `flo`)",
            "id(`flo`)",
        ],
    ),
    ("int_or_flo", &["`int`", "`flo`"], &[]),
    (
        "cond",
        &["`k`.`odd? even?`", "(`k` % `3 5` == 1)", "(k0 > n - `2 3 4`)", "(`term` `< <= > >= == !=` `term`)"],
        &["(`int` `< <= > >= == !=` `int`)", "(`flo` `< <= > >= == !=` `int_or_flo`)", "(`cond` `&& ||` `k`.odd?)"],
    ),
    ("list", &["`v vv`", "`v vv`", "[`term`, `u`, `term`]", "[`k`, 2]", "ints[k0, 3]"], &[]),
    ("span", &["(0`.. ...``2 3 spots[k0].to_i`)", "(k0..k0 + 2)"], &[]),
];
