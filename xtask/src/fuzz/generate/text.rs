//! Regexps, and the String methods that work on bytes.

use super::grammar::{Rule, Theme};

/// A repeated group ends with a character, because the VM can go round for ever on one that matches nothing.
pub const RULES: &[Rule] = &[
    (
        "piece",
        &[
            r"`a b c z 1 . \d \w \s \W [a-c] [^a] [[:upper:]]`",
            r"`a b . \d \w \S [bc] [^\n]``* + ? +? {2} {1,2}`",
            r"`^ $ \A \z \Z \b \B`",
            r"`a b ab k0 \n é (?=a) (?<!b) (?~b) (a)\1 (?>a*)`",
        ],
        &["`piece``piece`", "`( (?: (?i: (?m:``piece`|`piece`)", "(?:`piece``a b .`)`* + ? {1,2}`"],
    ),
    ("regexp", &["/`piece``piece`/", "/`piece`/`i m x`", "$regexp"], &[]),
    (
        "text",
        &["s", "s", "$text", "$text", "`string`", r#"`"ab\n" "a\nB1" "cab" "z" i.to_s`"#, "`symbol`.`to_s name`"],
        &[],
    ),
    (
        "odd_text",
        &[
            "`+ -``string`",
            "`string`.b",
            r#""abc".encode("`US-ASCII UTF-16LE Shift_JIS`")"#,
            r#""ab" * `127 128 400`"#,
            r#"Text.new("`abc é`")"#,
            r#"`"\xc3" "\xa9" "\u212a" :abc nil 98`"#,
        ],
        &[],
    ),
];

pub const REGEXPS: Theme = Theme {
    definitions: &[
        "class Text < String\nend\n$text = +\"abc\"\n$regexp = /`piece``piece`/",
        "require \"strscan\"
def scanned(e) = [e[0], e[1], e.matched, e.pos, e.eos?, e.beginning_of_line?, e.peek_byte, e.scan_byte, e.pos = 0, e.string.size]
def tried(e, z) = [e.check(z), e.match?(z), e.scan(z), e.skip(z), e.scan_until(z), e.skip_until(z), e.pos]
def edited(e, z, with) = [e.gsub(z, with), $~, e.sub(z, with), e.dup.gsub!(z, with), e.dup.sub!(z, with), e !~ z, $~]",
        // A match that runs out of fuel goes to the VM, and code that is not in use is dropped.
        "def tire(text) = 400.times { /\\A(?:a|aa)+\\z/.match?(text) }\ntire(\"a\" * 40 + \"b\") if `true false`",
        "1500.times { Regexp.new(\"a#{it}[bc]+d\").match?(\"a\") } if `true false false false`",
    ],
    statements: &[
        "show([`regexp`.match?(`text`), tick, `text`.match?(`regexp`), $~])",
        "show([\"a\" =~ /a/, `text` =~ `regexp`, $~, tick, `regexp` =~ `text`, $~])",
        "show([\"a\" =~ /a/, `regexp`.`match ===`(`text`), $~, tick, `regexp`.match(`text`) { |e| e[0] }, `text`.match?(`regexp`)])",
        "case `text`\nwhen `regexp` then show($~)\nwhen `regexp`, `regexp`\n  `body`\nelse show([tick, $~])\nend",
        "show([`text`.gsub(`regexp`, `\"-\" '<\\0>' $text h`).then { |e| [e.size, e[0, 20], e.encoding, e.class] }, $~, tick])",
        "show([`text`.dup.`gsub gsub!`(`regexp`) { |e| tick; e.size }, $~])",
        "show([`text`.dup.`sub sub! gsub!`(`regexp`, `\"-\" '\\1\\\\' $text`), $~, tick, `text`.scan(`regexp`), $~])",
        "show([`text`.split(`regexp`).first(9), $~, tick, `text`.split(`regexp`, `2 3 -1`).first(9), $~])",
        "show([tried(StringScanner.new(`text`), `regexp`), tick, edited(`text`[0, 40], `regexp`, `\"-\" '<\\0>'`)])",
        "show(StringScanner.new(`text`).then { |e| [e.`scan skip check match? scan_until skip_until`(`regexp`), tick, scanned(e)] })",
        "show([`text`.gsub!(/`z q \\d{3}`/, \"\"), $~, tick])",
        "show(Array.new(3) { /#{$text[0, 2].delete(\"^a-z\")}`piece`/`i m x` }.map { |e| [e, `text` !~ e, tick, $~, `text` =~ e] })",
        "show([s, $text, \"a1\", \"b\\n\"].count { |e| tick; `regexp`.match?(e) })",
        "show(Regexp.new(\"[a-#{(97 + i % 5).chr}]\\\\z\").then { |e| [s, $text, \"b\", \"d\"].map { e.match?(it) } })",
    ],
    changes: &[
        "$text = `odd_text`",
        "$text << `string`",
        "$text.`freeze clear upcase! force_encoding(\"BINARY\")`",
        "$regexp = `regexp`",
        "$regexp = `Class.new(Regexp).new(\"b\") Regexp.allocate \"b\" /b/n /b/u`",
        "Regexp.prepend(Module.new { def `match? match === =~`(*) = (print(:other); super) })",
        "String.prepend(Module.new { def `match? gsub gsub! =~`(*) = (print(:other); super) })",
        "String.class_eval { def `to_hash respond_to_missing?`(*) = print(:asked) }",
        "`1 4`.times { GC.start(full_mark: false) }",
    ],
    inputs: &["$text = `odd_text`", "$s = s = +`string`", "$regexp = `regexp`"],
    ..Theme::EMPTY
};

pub const BUFFERS: Theme = Theme {
    definitions: &["class Text < String\nend\n$text = +\"abc\"
def facts(text) = [text[0, 40], text.bytesize, text.encoding, text.valid_encoding?, text.ascii_only?, text.frozen?]"],
    statements: &[
        "show(facts(\"#{`text`}#{tick}#{`text`}\"))",
        "show(facts(\"`< é \\xff`#{`text`}#{`any`}>\"))",
        "show(facts(String.new(`text`, capacity: `0 30 900`) << `text` << (tick; `text`)))",
        "show(facts((+`text`).dup.then { |e| e.ascii_only?; tick; e << e << `text` }))",
        "show(facts($text << `\"\" \"a\" \"é\"`))",
        "show([`text`.start_with?(`text`), tick, `text`.end_with?(`text`), `text`.include?(`text`)])",
        "show([facts(`text`.b), facts(-`text`), tick, facts(+`text`), `text`.ord])",
        "show((\"a\" * `3 900`).then { |e| [e.setbyte(0, 98), e.`b -@`, tick, e.setbyte(0, 99), e].values_at(1, 4).map { it[0] } })",
        "show([facts(`factor`.to_s), tick, facts(`symbol`.`to_s name`)])",
        "show([\"abc\", `text`, `any`].include?(`text`))",
    ],
    changes: &[
        "$text = `odd_text`",
        "$text << `string`",
        "$text.`freeze clear dup force_encoding(\"BINARY\")`",
        "$s.setbyte(0, `97 200`)",
        "String.prepend(Module.new { def `<< b +@ -@ ord start_with? end_with? include? ==`(*) = (print(:other); super) })",
        "`Integer Symbol`.prepend(Module.new { def to_s(*) = \"é\" })",
        "Warning[:deprecated] = true",
    ],
    inputs: &["$text = `odd_text`", "$s = s = `+ -``string`", "a = `number`"],
    ..Theme::EMPTY
};
