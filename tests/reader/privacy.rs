//! No name, handle or personal site is output, whatever the model thinks.

use serde_json::json;

use crate::read;

#[test]
fn a_name_is_withheld_however_it_is_spaced_or_placed() {
    let body = "## Experience\nOwner, Quillfeather Joinery\t2019 - 2021\n## Skills\nNora, Joinery\n";
    for text in [
        format!("Nora Quillfeather\n{body}"),
        format!("# nora quillfeather\n{body}"),
        format!("N O R A   Q U I L L F E A T H E R\n{body}"),
        format!("N O R A Q U I L L F E A T H E R\n{body}"),
        format!("S I T E O W N E R\nN O R A Q U I L L F E A T H E R\n{body}"),
        format!("{body}\n## Nora Quillfeather\nnora@example.org\n"),
        format!("NORA\nQUILLFEATHER\n{body}"),
        format!("# Nora\n# Quillfeather\n{body}"),
        format!("Curriculum Vitae\nQUILLFEATHER, Nora\n{body}"),
        format!("# Resume: Nora Quillfeather\n{body}"),
        format!("Site Joiner\nNew Haven\nNora Quillfeather\nnq.quillfeather@example.org\n{body}"),
        format!("Surname: Quillfeather\nFirst name: Nora\n{body}"),
        format!("{body}\n# Nora Quillfeather\n"),
        format!("{body}\n## Contact\nNora Quillfeather\nnora@example.org\n"),
    ] {
        let result = read(&text);
        let written = result.to_string().to_lowercase().replace(' ', "");
        assert!(!written.contains("nora") && !written.contains("quillfeather"), "{text}\n{result}");
        assert_eq!(result["experience"][0]["title"], "Owner", "{text}");
    }
}

#[test]
fn a_handle_or_a_personal_site_is_no_place_and_no_skill() {
    for contact in [
        "noraquill",
        "nquill84",
        "NoraQuill",
        "@woodworm",
        "nora-quill.dev",
        "NoraQuill.io",
        "woodworm.me",
        "GitHub: woodworm",
        "github.com/WoodWorm",
        "behance.net/WoodWorm",
        "woodworm.com\tsawdust.dev",
        "N O R A  Q U I L L",
    ] {
        let result = read(&format!("# Nora Quill\n{contact}\n## Skills\nJoinery\n{contact}\n"));
        assert_eq!((&result["location"], &result["skills"]), (&json!(""), &json!(["Joinery"])), "{contact}");
    }
}

#[test]
fn a_handle_made_of_the_starts_of_a_name_is_withheld() {
    for handle in ["priyaraghu", "Priyaraghu"] {
        let result = read(&format!("# Priyanka Raghunathan\np@example.org\t{handle}\n## Skills\nSEO\n\n{handle}\n"));
        assert_eq!((&result["location"], &result["skills"]), (&json!(""), &json!(["SEO"])), "{handle}");
    }
}

#[test]
fn the_name_of_a_tool_is_no_address() {
    let skills = ["Node.js/React", "ASP.NET/C#", "Socket.io", "CI/CD", "Marketing"];
    assert_eq!(read(&format!("# Mark Quill\n## Skills\n{}\n", skills.join(", ")))["skills"], json!(skills));
}

#[test]
fn a_link_to_a_firm_does_not_make_a_name_of_it() {
    let text = format!(
        "Nora Quill\n{}## Skills\nAmazon Web Services\nhttps://amazon.example\n",
        "Joiner of long standing.\n".repeat(20)
    );
    assert_eq!(read(&text)["skills"], json!(["Amazon Web Services"]));
}

#[test]
fn a_headline_is_no_place() {
    assert_eq!(read("# Nora Quill\nSenior Data Engineer\nnora@example.org\n## Skills\nSQL\n")["location"], "");
    assert_eq!(
        read("# Nora Quill\nData Engineer\nnora@example.org\tLeeds, England\n## Skills\nSQL\n")["location"],
        "Leeds"
    );
}
