//! Blocks that C calls, what is thrown across them, and the Arrays that C makes.

use super::grammar::Theme;

pub const CROSSINGS: Theme = Theme {
    definitions: &["def cross_ruby(item) = yield(item)
def cross_c(item, &) = [item, 2].each(&)
def cross_loop(item) = [item, 2].each_with_index { |e, _| tick; yield e }
def cross_hash(item) = { a: item }.select { |_, e| yield e }
def cross_exec(item, &) = Base.new.instance_exec(item, &)
def cross_ensure(item, &) = begin; cross_c(item, &); ensure; tick; show(:ensure); end
def cross_rescue(item) = begin; raise IOError; rescue IOError; yield item; end
def cross_return(way, item) = (send(way, item) { |e| tick; return e if e != 2 }; :none)"],
    statements: &[
        "show([`num`, cross_return(:cross_`ruby c loop hash exec ensure rescue`, `any`), `num`])",
        "show([`num`, cross_`ruby c loop hash exec ensure rescue`(`num`) { |e| `t` = e; break e if i.odd?; 1 }.class])",
        "show([`t`, (cross_`ruby c loop hash exec ensure rescue`(`num`) { |e| `t` = e; raise \"out\" } rescue $!.message)])",
        "show(catch(:out) { cross_`ruby c loop hash ensure rescue`(`any`) { |e| tick; throw :out, e } })",
        "show(-> { cross_`ruby c loop hash ensure rescue`(`num`) { |e| return e } }.call)",
        "cross_c([`num`, `num`], &`proc lambda` { |e| show(e) })",
        "cross_c([`num`, `num`]) { |e, z| show([z, e]) }",
    ],
    ..Theme::EMPTY
};

pub const SMALL_ARRAYS: Theme = Theme {
    statements: &[
        "y = Array.new(i % `3 5 9 80`) { it }\nshow([*y].push(`any`).size + (y + y).size)",
        "y = [`any`, `num`].compact\n`1 3 9`.times { y.push(it, it) }\nshow(y.last(3))",
        "show([`num`, `any`, \"a\"].`== eql?`([`num`, `any`, \"a\"]))",
        "y = [1, 2, 3].values_at(0, 1, 2)\ny[i % 5] = `any`\nshow(y)",
    ],
    ..Theme::EMPTY
};
