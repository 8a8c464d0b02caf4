# frozen_string_literal: true

require "test_helper"

class CFunctionTest < RutileTest
  # Ruby has no function of most of these arities, so they come from an extension.
  def test_every_arity
    Dir.mktmpdir do |directory|
      File.write("#{directory}/arities.c", extension_source)
      assert system("cc", "-shared", "-fPIC", "-o", "arities.so", "arities.c", chdir: directory), "cc failed"
      calls = (0..15).map { |arity| "take#{arity}(#{Array.new(arity) { |index| "n + #{index}" }.join(", ")})" }
      same_as_interpreter(<<~RUBY).counted(c_call: 18..)
        require "#{directory}/arities.so"
        def all(n) = [#{calls.join(", ")}, take_array(n, 2, 3), take_pointer(n, 2, 3)]
        [1, 0.5, 1e300].each { |n| show { all(n) } }
        show { take7(1) }
      RUBY
    end
  end

  def test_fixed_arities
    same_as_interpreter(<<~RUBY).counted(c_call: (4..))
      def call(text) = [text.swapcase, text.delete_prefix("a"), text.tr_s("a", "z"), text.between?("a", "b")]
      2.times { show { call("abc") } }
    RUBY
  end

  def test_a_count_and_a_pointer
    same_as_interpreter(<<~RUBY).counted(c_call: (4..))
      2.times { show { ["a".center(5), "a".center(5, "*"), [3, 1].rotate, [*1..9].values_at(0, 1, 2, 3, 4, 5, 6, 7)] } }
    RUBY
  end

  def test_keywords_splats_and_blocks
    same_as_interpreter(<<~RUBY).counted(:splat, c_call: (3..))
      def call(list) = [2.5.round(half: :even), format("%s-%s", *list), list.sort_by { |n| -n }, list.map(&:to_s)]
      [[1, 2], [3, 4], [5]].each { |list| show { call(list) } }
    RUBY
  end

  def test_the_frame_shows_in_backtraces
    same_as_interpreter(<<~RUBY).counted(:c_call)
      def fetch(list) = list.fetch(1)
      [[1, 2], []].each { |list| show { fetch(list) } }
      show { "a".ord(1) }
      show { [1].each_with_index.map { caller(0, 4) } }
    RUBY
  end

  private

  # Each function returns its receiver and its arguments.
  def extension_source
    functions = (0..15).map do |arity|
      names = ["self"] + Array.new(arity) { |index| "a#{index}" }
      "static VALUE take#{arity}(VALUE #{names.join(", VALUE ")}) " \
        "{ return rb_ary_new_from_args(#{names.size}, #{names.join(", ")}); }"
    end
    <<~C
      typedef unsigned long VALUE;
      VALUE rb_ary_new_from_args(long, ...), rb_ary_new_from_values(long, const VALUE *), rb_assoc_new(VALUE, VALUE);
      void rb_define_global_function(const char *, void *, int);
      #{functions.join("\n")}
      static VALUE take_array(VALUE self, VALUE list) { return rb_assoc_new(self, list); }
      static VALUE take_pointer(int n, VALUE *argv, VALUE self) { return take_array(self, rb_ary_new_from_values(n, argv)); }
      void Init_arities(void) {
        #{(0..15).map { |arity| %(rb_define_global_function("take#{arity}", take#{arity}, #{arity});) }.join}
        rb_define_global_function("take_array", take_array, -2);
        rb_define_global_function("take_pointer", take_pointer, -1);
      }
    C
  end
end
