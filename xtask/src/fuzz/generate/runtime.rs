//! Bindings and fibers.

use super::grammar::Theme;

pub const BINDINGS: Theme = Theme {
    definitions: &["def poke(scope, name, value) = (scope.local_variable_set(name, value) if Binding === scope)
def keep(&block) = ($scope = block.binding if $round > `round`)
def run_kept = $kept&.call"],
    statements: &[
        "t0 = `tame`\neval(\"t0 = `number`\") if i > `round`\nshow(t0 + 1)",
        "$scope = binding if i > `round`\nt0 = `tame`\npoke($scope, :t0, `number`)\nshow(t0 + 1)",
        "$scope = send(i > `round` ? :binding : :itself)\nt1 = i\npoke($scope, :t1, `number`)\nshow(t1 + t1)",
        "t0 = i\npoke((binding if i > `round`), :t0, `number`)\nshow(t0 + 1)",
        "keep { }\nt0 = i\ntick\nshow(t0 + 1)",
        "$kept = proc { t1 = `number` } if i > `round`\nt1 = `tame`\nrun_kept\nshow(t1 * 2)",
        "$scope = binding\n`body`\nshow($scope.local_variable_get(:`t`))",
        "show(eval(\"`t` `+ - *` `factor`\")) if i % 8 == 1",
        "y = [`num`, binding.local_variable_set(:`t`, `number`), `t`]",
        "y = -> { `t` = `num` }\n`body`\ny = (y.call if Proc === y)",
        "show(o.instance_eval { [@p, `t` += 1] })",
    ],
    changes: &["poke($scope, `:t0 :t1`, `number`)", "$scope&.eval(\"t0 = `number`\")", "run_kept"],
    ..Theme::EMPTY
};

pub const FIBERS: Theme = Theme {
    definitions: &["def counter(step)
  Fiber.new do |total|
    loop { tick; total = Fiber.yield(total + step) + total }
  end
end
$fiber = counter(`tame`)
$numbers = Enumerator.new { |out| z = 0; loop { tick; out << (z += 1) } }"],
    statements: &[
        "show([`num`, $fiber.resume(`factor`), `num`])",
        "`t` += $numbers.next",
        "`j` = Fiber.new { `t` = `num`; Fiber.yield(`any`); tick; `t` = `real`; :done }\nshow(`j`.resume)\n`body`\nshow(`j`.resume)",
        "show($numbers.`lazy.map lazy.select` { |e| e + `factor` }.first(2))",
        "`j` = Fiber.new { begin; Fiber.yield; ensure; `t` = `num`; end }\n`j`.resume\n(`j`.raise(\"stop\") rescue show($!))",
    ],
    changes: &["$fiber = counter(`number`)", "GC.start(full_mark: false)"],
    inputs: &["$numbers.rewind", "$fiber = counter(`number`)", "a = `number`"],
    ..Theme::EMPTY
};
