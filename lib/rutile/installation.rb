# frozen_string_literal: true

module Rutile
  # Where the native library is, or why there is none. The installer and the loader share it.
  module Installation
    LIBRARY = File.join(__dir__, "rutile_native.so")
    # Holds one line, if the installer could not build the library.
    BUILD_PROBLEM = File.join(__dir__, "build_problem.txt")

    class << self
      # Why the library is of no use to this Ruby, if it is not.
      def platform_problem
        if !RUBY_PLATFORM.start_with?("x86_64-linux")
          "this Ruby is built for #{RUBY_PLATFORM}; use one for x86_64-linux"
        elsif RUBY_ENGINE != "ruby" || !RUBY_VERSION.start_with?("4.0.")
          "this is #{RUBY_ENGINE} #{RUBY_ENGINE_VERSION}; use CRuby 4.0"
        end
      end

      # Why requiring the library raised `error`.
      def load_problem(error)
        return File.read(BUILD_PROBLEM).chomp if !File.exist?(LIBRARY) && File.readable?(BUILD_PROBLEM)

        "its native library did not load (#{error.message[/.*/]}); build it from source"
      end
    end
  end
  private_constant :Installation
end
