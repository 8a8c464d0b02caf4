# frozen_string_literal: true

require "fileutils"
require "test_helper"
require_relative "elf_program"
require_relative "extension"

# Runs a test's programs on an altered copy of the file that holds the VM, which stands for another kind of build.
module AlteredRuby
  # A copy cannot find the standard library, or the libraries beside the original, by its own path.
  SURROUNDINGS = { "LD_LIBRARY_PATH" => File.dirname(Build::IMAGE),
                   "RUBYLIB" => Build::CONFIG.values_at("rubylibdir", "rubyarchdir").join(":") }.freeze

  def teardown = @folder && FileUtils.remove_entry(@folder)

  private

  def folder = @folder ||= Dir.mktmpdir

  def copy = File.join(folder, File.basename(Build::IMAGE))

  # Alters the copy, with these arguments of objcopy.
  def alter(*arguments)
    @preload ||= copy if Build::LIBRARY
    @executable ||= copy unless Build::LIBRARY
    objcopy(*arguments, File.exist?(copy) ? copy : Build::IMAGE, copy)
  end

  def objcopy(*arguments) = system("objcopy", *arguments, exception: true)

  # The names that only the full table of symbols has.
  def hidden_symbols
    names = IO.popen(["nm", Build::IMAGE], err: File::NULL, &:read).scan(/^\h+ [tdb] (\w+)$/).flatten.uniq
    names.tap { skip "this Ruby is stripped already" if _1.empty? }
  end

  def file_of(lines) = File.join(folder, "list").tap { File.write(_1, lines.join("\n") << "\n") }

  # Has the library be the program, as in a static build. A preloaded one takes the place of its `main`.
  def make_program
    return unless Build::LIBRARY

    @executable = copy
    File.binwrite(copy, ElfProgram.from_library(File.binread(Build::LIBRARY), Build::EXECUTABLE), perm: 0o755)
    @preload = File.join(folder, "main.so")
    Extension.built("main") { FileUtils.cp(_1, @preload) }
  end

  def executable = @executable || super

  def ruby(*arguments, env: {}, **rest)
    env = SURROUNDINGS.merge(Build.preloading(@preload), env) if @folder
    super(*arguments, env:, launcher: @executable && Build::EMULATED ? ["qemu"] : [], **rest)
  end
end
