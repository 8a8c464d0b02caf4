# frozen_string_literal: true

# For a test that needs a Ruby without symbols.
module StrippedRuby
  # Yields the environment in which this Ruby runs on a stripped copy of its library.
  def with_stripped_ruby
    Dir.mktmpdir do |directory|
      library = File.read("/proc/self/maps")[%r{/\S*/libruby[^/\s]*$}]
      skip "this Ruby has no shared library" unless library
      copy = File.join(directory, File.basename(library))
      assert system("strip", "-o", copy, library), "strip failed"

      # The copy cannot find the standard library, or the libraries beside the original, by its own path.
      yield({ "LD_PRELOAD" => copy, "LD_LIBRARY_PATH" => File.dirname(library),
              "RUBYLIB" => RbConfig::CONFIG.values_at("rubylibdir", "rubyarchdir").join(":") })
    end
  end
end
