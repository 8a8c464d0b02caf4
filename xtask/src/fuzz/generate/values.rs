//! The rules for literals and expressions.

use super::grammar::Rule;

pub const INPUTS: &[&str] = &[
    "a = `number`",
    "b = `number`",
    "`a b` = `edge_integer`",
    "n = `small`",
    "$s = s = `+ + -``string`",
    "$v = v = `array`",
    "$h = h = `hash`",
    "x = `constant_value`",
    "$o = o = `class`.new",
    "$me = me = `class`.new",
];

pub const RULES: &[Rule] = &[
    ("class", &["`Base Sub Leaf`"], &[]),
    ("small", &["`0 1 2 3 4 7 -1 -2 -3 -5 31 32 61 62 63 64 65 70 -62 -64`"], &[]),
    ("tame", &["`1 2 3 5 7 12 100 255 -1 -6 1000003`", "`1 2 3 4 8 9`"], &[]),
    (
        "edge_integer",
        &[
            "`4611686018427387903 4611686018427387902 -4611686018427387904 -4611686018427387903`",
            "`4611686018427387903 -4611686018427387904 2305843009213693952 0 -1`",
            "`2147483647 2147483648 -2147483648 -2147483649 4294967296 1073741824 3037000500 9007199254740993`",
            "`4611686018427387904 -4611686018427387905 9223372036854775807 -9223372036854775808 18446744073709551616`",
        ],
        &[],
    ),
    (
        "float",
        &[
            "`0.5 1.0 -1.5 2.25 0.1 3.0 1e10`",
            "`0.0 -0.0 Float::NAN Float::INFINITY (-Float::INFINITY)`",
            // Either side of where flonums end, then far outside them, then where integers lose digits.
            "`1.7272337110188893e-77 1.727233711018889e-77 1.1579208923731618e77 1.157920892373162e77`",
            "`1e300 -1e-300 5e-324 1.7976931348623157e308 4611686018427387904.0 9007199254740992.0`",
        ],
        &[],
    ),
    ("number", &["`tame`", "`edge_integer`", "`edge_integer`", "`float`", "`float`", "`0 0 -1 nil`"], &[]),
    ("string", &[r#"`"" "a" "abc" "abc" "héé" "12" "ab\xff" "abcdefghijklmnopqrstuvwxyz0123456789abcdefghij"`"#], &[]),
    ("symbol", &["`:a :b :k0 :k1 :value :size`"], &[]),
    (
        "array",
        &[
            "[`tame`, `tame`, `tame`]",
            "[`tame`, `tame`, `tame`]",
            "[`tame`, `tame`]",
            "[`tame`, `number`, `tame`, `number`]",
            "Array.new(`0 1 5 90`) { it + 1 }",
        ],
        &[],
    ),
    ("hash", &["{}", "{ k0: `tame` }", "{ k1: `number`, k0: `tame` }", "{ k0: 1, k1: 2, k2: 3 }"], &[]),
    (
        "constant_value",
        &[
            "`number`",
            "`tame`",
            "`nil true false`",
            "`symbol`",
            "`string`",
            "`array`",
            "`hash`",
            "`class`.new",
            "(1..3)",
        ],
        &[],
    ),
    ("factor", &["`a b`", "`a b`", "`a b i n`", "`tame`"], &[]),
    ("index", &["n", "n", "`0 1 -1`", "(i % 3)", "(n - 1)", "(i - 36)"], &[]),
    (
        "num",
        &["`t`", "`t`", "`factor`", "`factor`"],
        &[
            "(`num` `+ -` `num`)",
            "(`num` `+ -` `num`)",
            "(`num` * `factor`)",
            "(`num` `/ %` `factor`)",
            "(`num` `/ %` `1 2 8 3 -1 -4 1024`)",
            "(`num` `& | ^` `num`)",
            "(`num` `<< >>` `n n 1 3 62`)",
            "`num`.`abs -@ succ pred to_i ~ itself`",
            "(`test` ? `num` : `num`)",
            "(`num` `+ -` `edge_integer`)",
            "(`num` + (tick; `num`))",
            "(`num` + (`t` = `num`))",
            "[`num`, `num`].`min max`",
        ],
    ),
    (
        "real",
        &["`t`", "`factor`", "`float`", "`factor`.to_f"],
        &[
            "(`real` `+ -` `real`)",
            "(`real` `* /` `float`)",
            "(`real`.to_f `* / %` `real`)",
            "`real`.`abs -@ to_f`",
            "Math.`sqrt sin cos`(`real`.abs)",
            "(`real` + (tick; `real`))",
        ],
    ),
    (
        "test",
        &["(`factor` `< <= > >= == !=` `t`)", "i.`odd? even?`", "(i `< >` `round`)", "x", "x.nil?"],
        &[
            "(`num` `< <= > >= == !=` `num`)",
            "(`real` `< <= > >= == !=` `real`)",
            "(`test` `&& ||` `test`)",
            "(!`test`)",
            "`num`.`zero? positive? nil?`",
            "x.`is_a? instance_of?`(`Integer Float Base Sub String Array Comparable NilClass`)",
            "(x `== != ===` `any`)",
            "x.`equal? eql?`(`nil 1 :a true o x`)",
        ],
    ),
    (
        "any",
        &["`t`", "`factor`", "`x x s o nil true`", "`symbol`", "`string`"],
        &["`num`", "`real`", "`test`", "[`any`, `any`]", "(x `|| &&` `any`)", "x&.class"],
    ),
];
