# frozen_string_literal: true

# Stands in for the victor gem, which Debian lacks.
module Victor
  # Just enough for ruby-bench's lee to write its picture.
  class SVG
    def initialize(**attributes)
      @text = +"<svg xmlns=\"http://www.w3.org/2000/svg\" #{xml(attributes)}>\n"
    end

    %w[circle polyline rect].each do |shape|
      define_method(shape) { |**attributes| @text << "<#{shape} #{xml(attributes)}/>\n" }
    end

    def save(path) = File.write(path, "#{@text}</svg>\n")

    private

    def xml(attributes) = attributes.map { |name, value| "#{name.to_s.tr("_", "-")}=\"#{value}\"" }.join(" ")
  end
end
