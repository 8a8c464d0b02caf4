use std::error::Error;
use std::ffi::CString;
use std::process::Command;

use super::*;

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

/// Compiles and loads a library that exports `calling`, and looks up `names` in it.
fn image_of(source: &str, flags: &[&str], names: &[&'static str]) -> Fallible<Image> {
    let folder = tempfile::tempdir()?;
    let (text, library) = (folder.path().join("test.c"), folder.path().join("test.so"));
    std::fs::write(&text, source)?;
    let mut cc = Command::new(std::env::var_os("CC_FOR_TARGET").unwrap_or("cc".into()));
    assert!(cc.args(["-shared", "-fPIC"]).args(flags).arg("-o").args([&library, &text]).status()?.success());
    let path = CString::new(library.as_os_str().as_encoded_bytes())?;
    // SAFETY: both are C strings, and loading the library runs nothing.
    let calling = unsafe { libc::dlsym(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY), c"calling".as_ptr()) };
    let bias = LoadedFile::holding(calling.cast()).ok_or("it is not loaded")?.bias;

    let symbols = names.iter().map(|name| (name.as_bytes(), None)).collect();
    let (mut image, file) = (Image { symbols, ..Image::default() }, ElfFile::open(&library)?);
    image.scan_code(&file, bias).and_then(|()| image.scan_symbols(&file, bias)).map_err(|error| error.to_string())?;
    image.bridge_unpadded(&file.properties().unwrap_or_default())?;
    Ok(image)
}

#[test]
fn only_a_renamed_symbol_is_the_function_itself() {
    for renamed in ["vm_trace", "vm_trace.llvm.123", "vm_trace.lto_priv.0"] {
        assert_eq!(source_name(renamed.as_bytes()), (&b"vm_trace"[..], false));
    }
    for clone in ["vm_trace.isra.0", "vm_trace.cold", "vm_trace.part.0.lto_priv.0", "vm_trace.specialized.1.llvm.9"] {
        assert_eq!(source_name(clone.as_bytes()), (&b"vm_trace"[..], true));
    }
}

#[test]
fn a_call_is_known_before_the_dynamic_linker_has_bound_it() -> Fallible {
    let source = "int wanted(void) { return 1; } int another(void) { return 2; }
                  int calling(void) { return wanted() + another() + wanted(); }";
    let image = image_of(source, &["-fplt", "-Wl,-z,lazy"], &["wanted", "another", "calling"])?;
    assert_eq!(image.calls_of("wanted", image.find("wanted")?.address, image.find("calling")?.extent()).count(), 2);
    Ok(())
}

/// The library's pages are guarded only if every object in it asks for that, which the C library's first ones may not.
#[test]
#[cfg(target_arch = "aarch64")]
fn a_function_without_a_landing_pad_can_be_called_through_its_pointer() -> Fallible {
    let source = "__attribute__((noinline)) static int unpadded(int n) { return n * 3; }
                  int calling(int n) { return unpadded(n) + 1; }";
    let image = image_of(source, &["-O1", "-mbranch-protection=standard", "-nostdlib"], &["unpadded", "calling"])?;
    for (name, is_bridged, result) in [("unpadded", true, 15), ("calling", false, 16)] {
        let found = image.find(name)?;
        assert_eq!(found.pointer != found.address, is_bridged);
        // SAFETY: both have this signature.
        let function = unsafe { std::mem::transmute::<usize, extern "C" fn(i32) -> i32>(found.pointer) };
        assert_eq!(function(5), result);
    }
    Ok(())
}
