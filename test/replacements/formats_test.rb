# frozen_string_literal: true

require "test_helper"

class FormatsReplacementTest < RutileTest
  # Each is a format and its arguments, in C.
  CALLS = [
    '"%d", (int)n', '"%ld", n', '"%0*ld", 4, n', '"%*d", 3, (int)n', '"%*d", -3, (int)n', '"%0*d", 70, (int)n', '""',
    '"%02d:%02d", (int)n, 7', '"%12ld", n', '"%00d", (int)n', '"%d %d %d %d", 1, 2, 3, (int)n', '"%ld%%", n',
    '"%d%d%d%d%d%d%d%ld", 1, 2, 3, 4, 5, 6, 7, n', '"%ld %.1f %s", n, 2.5, "text"', '"%s%ld", "text", n',
    '"%0*d", 2, (int)n', '"%0*d:", 2, (int)n'
  ].freeze

  EXTENSION = <<~C.freeze
    long rb_num2long(long), rb_int2inum(long), rb_ary_new(void), rb_ary_push(long, long), rb_str_new(const char *, long);
    long rb_str_dup(long), rb_str_catf(long, const char *, ...);
    int ruby_snprintf(char *, unsigned long, const char *, ...);
    void rb_define_global_function(const char *, void *, int);
    #define BOTH(...) { \\
      char buffer[100] = "untouched"; \\
      rb_ary_push(all, rb_int2inum(ruby_snprintf(buffer, rb_num2long(room), __VA_ARGS__))); \\
      rb_ary_push(all, rb_str_new(buffer, sizeof buffer)); \\
      rb_ary_push(all, rb_str_catf(rb_str_dup(start), __VA_ARGS__)); }
    static long printed(long self, long number, long room, long start) {
      long all = rb_ary_new(), n = rb_num2long(number);
      #{CALLS.map { |call| "BOTH(#{call})" }.join(" ")}
      return all;
    }
    void Init_printing(void) { rb_define_global_function("printed", printed, 3); }
  C

  def test_an_extension_prints_as_it_did
    Dir.mktmpdir do |directory|
      File.write("#{directory}/printing.c", EXTENSION)
      assert system("cc", "-shared", "-fPIC", "-o", "printing.so", "printing.c", chdir: directory), "cc failed"
      same_as_interpreter(<<~RUBY).counted(:ruby_snprintf, :rb_str_catf)
        require "#{directory}/printing.so"
        [0, 7, 10, 12_345, -1, 2**32 + 5, 2**63 - 1].product([0, 1, 2, 3, 100], ["", "\\u00e9" * 7, "a" * 700]) do |operands|
          p printed(*operands)
        end
      RUBY
    end
  end

  def test_times_and_dates
    same_as_interpreter(<<~RUBY).counted(:ruby_snprintf, :rb_str_catf)
      require "date"
      formats = ["%F %T %z", "%c|%-d|%_5m|%e|%j|%10Y|%s|%L|%:z", "\\u00e9%y" * 30]
      [-10**11, -1, 0, 10**9 + 0.25r, 10**12].each do |seconds|
        time = Time.at(seconds, in: "-03:30")
        [time, time.to_datetime].each { |it| p [it.to_s, it.iso8601(3), *formats.map { |format| it.strftime(format) }] }
      end
    RUBY
  end
end
