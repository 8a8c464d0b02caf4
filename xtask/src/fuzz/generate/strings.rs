//! Making, cutting and changing Strings, by intrinsics and by the VM's functions that are replaced.

use super::grammar::Theme;

pub const STRINGS: Theme = Theme {
    definitions: &["require \"cgi/escape\"\nrequire \"erb/escape\"
class Text < String\nend\n$text = +\"a, B <c>\"
def traits(it) = String === it ? [it[0, 40], it.bytesize, it.encoding, it.valid_encoding?, it.ascii_only?, it.class] : it"],
    statements: &[
        "show([`text`.dup, `text` * `0 1 3`, tick, `text` + `text`, `text`.freeze, `text`.b[`index`]].map { traits(it) })",
        "show([`text`.downcase, `text`.upcase, tick, `text`.tr(`\"a\" \"^\" \"a-c\"`, \"_\"), `text`.to_sym].map { traits(it) })",
        "show([`text`.start_with?(`\"a\" \"ab\"`.freeze), tick, `text`.end_with?(`\"c\" \"bc\"`.freeze)])",
        "show([`text`.to_i, `text`.casecmp(`text`), `text`.casecmp?(`text`), tick, `text`.eql?(`text`), `text` == `any`])",
        "show([`text`[`index`], `text`[`index`, n], tick, `text`[`index`..`n -1 nil`], `text`.index(`text`)].map { traits(it) })",
        "show([`text`.byteslice(`index`, n), `text`.byteslice(n...`index`), `text`.strip, `text`.lstrip, `text`.rstrip].map { traits(it) })",
        "show([`text`.split(`text`), tick, `text`.split(`\"b\" \",\" 32.chr`, `0 2 -1`)].map { |e| e.first(5).map { traits(it) } })",
        "show([[`text`, `text`].join, tick, [`text`, `text`, `any`].join(`text`), [`text`, s].join(`text`)].map { traits(it) })",
        "show([CGI.escapeHTML(`text`), tick, ERB::Escape.html_escape(`text`)].map { traits(it) })",
        "show(traits(Time.at(i * 86_399, in: \"+01:00\").`iso8601 to_s inspect`))",
        "show(traits(`text`.dup.then { |e| e.prepend(`text`); tick; e.insert(1, `text`).concat(`text`) }))",
    ],
    changes: &[
        "$text = `odd_text`",
        "$text << `string`",
        "$text.`freeze clear force_encoding(\"BINARY\") instance_variable_set(:@a,1)`",
        "String.prepend(Module.new { def `dup + * [] split strip to_sym to_i initialize_copy`(*) = (print(:other); super) })",
        "`Integer Symbol NilClass`.class_eval { def to_str = \"abc\" }",
    ],
    inputs: &["$text = `odd_text`", "$s = s = `+ -``string`", "n = `small`"],
    ..Theme::EMPTY
};
